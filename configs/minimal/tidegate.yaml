# An Arduino on USB prints lines such as "temp:21.5,humidity:40".
# Each minute, tidegate prints the count, minimum, maximum and mean of every value.
#
# Without the hardware, in this folder:
#   firmware-sim play scenario.yaml -- tidegate run -c tidegate.yaml

sensors:
  bench:
    type: serial
    # `tidegate ports` lists yours. ${NAME:-default} lets the simulator put in its own.
    port: ${BENCH_PORT:-/dev/serial/by-id/usb-Arduino*}
    baud: 9600
    format: text

windows:
  minute:
    size: 1m
