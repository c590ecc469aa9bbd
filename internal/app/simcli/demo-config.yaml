gateway: demo
sensors:
  bench:
    type: serial
    port: ${BENCH_PORT}
    format: text
    time: {field: ms, trust: uptime}
  nodes:
    type: mqtt
    broker: ${BROKER}
    topics: "sensors/{device}"
    time: {field: ts}
windows:
  recent:
    size: 2s
    aggregate: [count, min, max, mean]
    watermark: {delay: 500ms}
    compute: {swing: temp_max - temp_min}
alerts:
  too_warm:
    from: bench
    when: temp > 21.1
    clear: temp < 21.1
    message: "{device} is at {temp} °C"
sinks:
  screen:
    type: stdout
    from: [recent, late, too_warm]
clock: {assume_synced: true}
status: {listen: "${STATUS_ADDRESS}"}
