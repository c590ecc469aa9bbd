# A shed off the grid: a Victron solar charger, and a Modbus meter behind the inverter.
# It shows the day's harvest and use as they grow.
#
# Without the hardware, in this folder:
#   firmware-sim play scenario.yaml -- tidegate run -c tidegate.yaml

gateway: shed

sensors:
  charger:
    type: serial
    port: ${CHARGER_PORT:-/dev/serial/by-id/usb-VictronEnergy*}
    baud: 19200
    format: vedirect
    keep: [V, I, PPV]                    # battery volts and amperes, panel watts

  inverter:
    type: modbus
    port: ${INVERTER_PORT:-/dev/serial/by-id/usb-1a86_USB_Serial*}
    baud: 9600
    units: {1: inverter}
    every: 5s
    registers:                           # an Eastron SDM120's
      volts: {address: 0, table: input, type: f32}
      watts: {address: 12, table: input, type: f32}

windows:
  minute:
    size: 1m
    aggregate:
      V: [min, mean]
      PPV: time_mean                     # weighted by how long each value stood
      watts: [time_mean, max]

  today:
    size: 1d
    zone: Europe/London
    update_every: 5m                     # "so far" rows, marked "open": true
    aggregate:
      PPV: integral                      # watts × hours
      watts: integral

sinks:
  screen:
    type: stdout

  history:
    type: file
    from: minute
    path: results/minutes.csv
    format: csv
    max_size: 8MiB
    max_files: 12

limits:
  disk: 64MiB                            # for rows that wait, or are kept for `tidegate export`
