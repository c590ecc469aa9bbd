# The Things Stack (v3): uplinks, as the application's payload formatter has decoded them.
type: mqtt
topics: ["v3/+/devices/+/up"]
device: "{end_device_ids.device_id}"
time: {field: uplink_message.received_at}
root: uplink_message.decoded_payload
