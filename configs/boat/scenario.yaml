devices:
  instruments:
    model: nmea
    baud: 38400
    delay: 80ms
    events: {do: unplug, at: 5m, for: 20s, every: 1h}  # a plug works loose in a swell
  charger:
    model: vedirect
    baud: 19200
