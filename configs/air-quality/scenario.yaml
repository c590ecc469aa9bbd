devices:
  indoor: {model: pms5003, baud: 9600}
  outdoor: {model: sds011, baud: 9600}
  co2: {model: mhz19, baud: 9600, every: 5s}
  room: {model: esphome, every: 15s}
  weather: {model: rtl_433, every: 57s, clock: {zone: Europe/Paris}}
