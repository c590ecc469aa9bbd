# ChirpStack 4: uplinks, as the device profile's codec has decoded them.
type: mqtt
topics: ["application/+/device/+/event/up"]
device: "{deviceInfo.devEui}"
time: {field: time}
root: object
