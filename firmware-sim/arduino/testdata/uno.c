// An Arduino Uno under simavr, slowed to real time: uno FIRMWARE.elf 3>SERIAL_OUTPUT
// A0 starts at 700 mV and rises by 10 mV with each line that the firmware prints.

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include <simavr/avr_adc.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>

enum { HERTZ = 16000000, SERIAL_OUTPUT = 3 }; // simavr itself prints to stdout

static uint32_t millivolts = 700;

static void on_byte(avr_irq_t *uart, uint32_t value, void *a0) {
  unsigned char byte = value;
  if (write(SERIAL_OUTPUT, &byte, 1) != 1) {
    _exit(1);
  }
  if (byte == '\n') {
    avr_raise_irq(a0, millivolts += 10);
  }
}

int main(int argc, char **argv) {
  elf_firmware_t firmware = {0};
  avr_t *avr = avr_make_mcu_by_name("atmega328p");
  if (argc != 2 || !avr || elf_read_firmware(argv[1], &firmware) != 0) {
    fprintf(stderr, "usage: uno FIRMWARE.elf 3>SERIAL_OUTPUT\n");
    return 2;
  }
  firmware.frequency = HERTZ;
  firmware.vcc = firmware.avcc = firmware.aref = 5000;
  avr_init(avr);
  avr_load_firmware(avr, &firmware);

  uint32_t no_flags = 0; // neither echo the UART nor sleep when it is polled
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), on_byte,
                          avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0));

  struct timespec due;
  clock_gettime(CLOCK_MONOTONIC, &due);
  for (avr_cycle_count_t cycle = 0;; cycle += HERTZ / 1000) {
    while (avr->cycle < cycle) {
      int state = avr_run(avr);
      if (state == cpu_Done || state == cpu_Crashed) {
        return 1;
      }
    }
    due.tv_nsec += 1000000;
    due.tv_sec += due.tv_nsec / 1000000000;
    due.tv_nsec %= 1000000000;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
  }
}
