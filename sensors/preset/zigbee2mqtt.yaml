# Zigbee2MQTT. A device's name may hold slashes. Messages have last_seen only if it is switched on.
type: mqtt
topics: ["zigbee2mqtt/{device...}"]
exclude: [
  "+/bridge/#",
  "+/+/availability", "+/+/+/availability", "+/+/+/+/availability", "+/+/+/+/+/availability",
  "+/+/set/#", "+/+/+/set/#", "+/+/+/+/set/#", "+/+/+/+/+/set/#",
  "+/+/get/#", "+/+/+/get/#", "+/+/+/+/get/#", "+/+/+/+/+/get/#",
  "+/+/action", "+/+/+/action", "+/+/+/+/action", "+/+/+/+/+/action",
]
time: {field: last_seen}
drop: ["update.*", "device.*"]
