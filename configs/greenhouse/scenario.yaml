devices:
  bench:
    model: csv
    baud: 115200
    every: 2s
    clock: {type: uptime, drift_ppm: 300}  # a ceramic resonator
    jitter: 200ms
    fields:
      water_temp: {min: 14, max: 22, step: 0.05, decimals: 2}
      lux: {min: 200, max: 30000, step: 300, decimals: 0}
    events: {do: reboot, at: 10m, for: 5s, every: 6h}
  air:
    model: zigbee2mqtt
    copies: 3
    every: 10s
  beds:
    model: chirpstack
    copies: 2
    every: 5m
    delay: 300ms
