# A greenhouse: an Arduino on the bench, Zigbee sensors in the air, and LoRaWAN probes in the beds.
# Figures go back to the local broker each minute, and each day's extremes into a spreadsheet.
#
# Without the hardware, in this folder:
#   firmware-sim play scenario.yaml -- tidegate run -c tidegate.yaml

gateway: greenhouse

sensors:
  bench:
    type: serial
    port: ${BENCH_PORT:-/dev/serial/by-id/usb-Arduino*}
    baud: 115200
    format: csv                          # the sketch prints its header when it boots
    time: {field: ms, trust: uptime}     # millis(), so a line that is held up keeps its time
    fields:
      water_temp: {invalid: [-127, 85]}  # what a DS18B20 says when it is loose or just woken

  air:
    type: mqtt
    broker: ${BROKER:-tcp://localhost:1883}
    preset: zigbee2mqtt
    keep: [temperature, humidity]

  beds:
    type: mqtt
    broker: ${BROKER:-tcp://localhost:1883}
    preset: chirpstack

windows:
  minute:
    from: [bench, air]
    size: 1m
    watermark: {delay: 5s}               # how long to wait for readings that are out of order

  soil:
    from: beds
    size: 6h
    every: 1h                            # the last six hours, each hour
    aggregate: {moisture: [mean, last]}

  day:
    from: air
    size: 1d
    zone: Europe/Amsterdam               # days start at local midnight
    group_by: []                         # all sensors together
    aggregate: {temperature: [min, max]}
    watermark: {delay: 5s}

sinks:
  screen:
    type: stdout

  dashboard:
    type: mqtt
    broker: ${BROKER:-tcp://localhost:1883}
    from: [minute, soil, events]         # events tell of a device that has gone silent
    topic: "farm/{gateway}/{stream}/{device}"
    retain: true

  diary:
    type: file
    from: day
    path: results/days.csv
    format: csv
