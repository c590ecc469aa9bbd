# tidegate's config. After a change: tidegate check && sudo systemctl reload tidegate
# There are samples and a manual in share/doc/tidegate, under /usr or /usr/local.

sensors:
  bench:
    type: serial
    # `tidegate ports` lists the ports, and `tidegate probe PORT` works out these keys.
    port: /dev/serial/by-id/name-your-port-here
    baud: 9600
    format: text

  # nodes:
  #   type: mqtt
  #   broker: tcp://localhost:1883
  #   topics: ["sensors/{device}"]

windows:
  minute:
    size: 1m
    aggregate: [count, min, max, mean]

# With no sinks, results go to the system's journal. `tidegate tap` and `tidegate export` show them too.
# sinks:
#   cloud:
#     type: mqtt
#     broker: ssl://mqtt.example.com:8883
#     username: barn-1
#     password: ${MQTT_PASSWORD}   # from the file `env` beside this one
#     topic: "farm/{gateway}/{stream}/{device}"

clock:
  # A Pi has no clock of its own. Readings wait this long for NTP, and then get their true time.
  wait_for_sync: 2m

# status: {listen: 127.0.0.1:9420}
