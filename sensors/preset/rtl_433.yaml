# rtl_433's events. Not every model has an id or a channel, and most send each reading several times.
type: mqtt
topics: ["rtl_433/+/events", "rtl_433/events"]
device: "{model}-{id}-{channel}"
time: {field: time, zone: local}
dedupe: {within: 5s}
# These describe the reception, so they differ between the repeats.
drop: [rssi, snr, noise, "freq*"]
