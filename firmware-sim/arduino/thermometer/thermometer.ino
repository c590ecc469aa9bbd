// Reads a TMP36 on A0 of a 5 V Arduino four times a second, and prints lines such as
//
//   ms:1250,temp:21.29
//
// `ms` lets the gateway time each reading by when it was taken, however late the line arrives.
// See tidegate.yaml in the folder above for the gateway's side.

const unsigned long PERIOD_MS = 250;
const float MILLIVOLTS_PER_STEP = 5000.0 / 1024;

unsigned long lastReading = 0;

void setup() {
  Serial.begin(115200);
  Serial.println(F("thermometer ready"));
}

void loop() {
  unsigned long now = millis();
  if (now - lastReading < PERIOD_MS) {  // the subtraction stays right when millis() wraps
    return;
  }
  lastReading += PERIOD_MS;

  float millivolts = analogRead(A0) * MILLIVOLTS_PER_STEP;
  Serial.print(F("ms:"));
  Serial.print(now);
  Serial.print(F(",temp:"));
  Serial.println((millivolts - 500) / 10);  // 500 mV at 0 °C, and 10 mV a degree
}
