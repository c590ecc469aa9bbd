# The gateway's side of thermometer/thermometer.ino.
sensors:
  uno:
    type: serial
    port: ${UNO_PORT:-/dev/serial/by-id/usb-Arduino*}
    baud: 115200
    format: text
    time: {field: ms, trust: uptime}
windows:
  second:
    size: 1s
sinks:
  screen:
    type: stdout
    from: [uno, second]
