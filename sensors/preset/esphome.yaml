# ESPHome: one bare value for each topic. It retains them, so the old ones are skipped at each connection.
type: mqtt
format: value
topics:
  - "{device}/sensor/{field}/state"
  - "{device}/binary_sensor/{field}/state"
  - "{device}/switch/{field}/state"
