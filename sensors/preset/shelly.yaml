# Shelly, generation 2 and later: the status notifications that "RPC over MQTT" sends.
type: mqtt
topics: ["+/events/rpc", "+/+/events/rpc"]
device: "{src}"
time: {field: params.ts}
root: params
drop: ["*.id", "*.source", "*.by_minute.*", "*.minute_ts", "events.*", "sys.*", "ble.*", "cloud.*", "mqtt.*", "ws.*"]
