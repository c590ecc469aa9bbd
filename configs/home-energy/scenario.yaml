devices:
  mains:
    model: modbus
    sensor: meter
    link: tcp
    port: meter
    every: 5s
    fields:
      watts: {address: 12, table: input, type: f32, min: 150, max: 6000, step: 120}
      kwh: {address: 342, table: input, type: f32, counter: true, min: 8400, step: 0.008, decimals: 3}
  fridge:
    model: tasmota
    sensor: tasmota
    every: 10s
    clock: {zone: Europe/Berlin}
    events: {do: silence, at: 6m, for: 2m, every: 3h}  # out of Wi-Fi's reach; its counter runs on
  washer:
    model: shelly
    sensor: shelly
    every: 10s
    clock: {skew: -2s}
