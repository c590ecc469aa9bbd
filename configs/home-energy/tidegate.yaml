# A home's electricity: the main meter over Modbus TCP, and Tasmota and Shelly plugs.
# Energy comes from the devices' own counters, so none is missed while a device is out of reach.
#
# Without the hardware, in this folder:
#   firmware-sim play scenario.yaml -- tidegate run -c tidegate.yaml

gateway: home

sensors:
  meter:
    type: modbus
    address: ${METER_ADDRESS:-meter.example:502}
    units: {1: mains}
    every: 5s
    registers:                           # an Eastron SDM120's
      watts: {address: 12, table: input, type: f32}
      kwh: {address: 342, table: input, type: f32}

  # `fields` gives both makes of plug the meter's names and units.
  tasmota:
    type: mqtt
    broker: ${BROKER:-tcp://localhost:1883}
    preset: tasmota
    time: {zone: Europe/Berlin}          # Tasmota sends local time; name the plugs' zone
    fields:
      watts: {path: ENERGY.Power}
      kwh: {path: ENERGY.Total}
    keep: [watts, kwh]

  shelly:
    type: mqtt
    broker: ${BROKER:-tcp://localhost:1883}
    preset: shelly
    fields:
      watts: {path: "switch:0.apower"}
      kwh: {path: "switch:0.aenergy.total", scale: 0.001}
    keep: [watts, kwh]

windows:
  power:
    size: 1m
    aggregate: {watts: [time_mean, max]}
    watermark: {delay: 5s}

  energy:
    size: 15m                            # the period that most tariffs use
    aggregate: {kwh: increase}           # windows add up, also across a counter's reset
    watermark: {delay: 5s}

sinks:
  screen:
    type: stdout

  # history:
  #   type: influx
  #   url: http://localhost:8086
  #   org: home
  #   bucket: energy
  #   token_file: influx-token
