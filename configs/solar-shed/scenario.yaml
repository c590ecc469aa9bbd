devices:
  charger:
    model: vedirect
    baud: 19200
    events: {do: silence, at: 8m, for: 3m, every: 2h}
  inverter:
    model: modbus
    every: 5s
    fields:
      volts: {address: 0, table: input, type: f32, min: 226, max: 234}
      watts: {address: 12, table: input, type: f32, min: 10, max: 300, step: 15}
