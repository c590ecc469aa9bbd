package pipeline

import (
	"time"

	"tidegate/internal/flow/device"
	"tidegate/internal/flow/graph"
	"tidegate/record"
)

// devices stands in for the daemon's table of devices.
type devices struct {
	links map[string]*device.Link
	byID  map[device.ID]*device.Device
}

func newDevices() *devices {
	return &devices{links: map[string]*device.Link{}, byID: map[device.ID]*device.Device{}}
}

func idOf(tags record.Tags) device.ID {
	sensor, _ := tags.Get(record.SensorTag)
	name, _ := tags.Get(record.DeviceTag)
	return device.IDOf(sensor, name)
}

func (ds *devices) link(sensor string) *device.Link {
	if ds.links[sensor] == nil {
		ds.links[sensor] = &device.Link{Sensor: sensor}
	}
	return ds.links[sensor]
}

func (ds *devices) admit(tags record.Tags, idle time.Duration) *device.Device {
	sensor, _ := tags.Get(record.SensorTag)
	d := ds.need(idOf(tags), sensor, idle)
	d.Tags = tags
	return d
}

func (ds *devices) need(id device.ID, sensor string, idle time.Duration) *device.Device {
	if ds.byID[id] == nil {
		ds.byID[id] = new(device.New(id, ds.link(sensor), "", idle))
	}
	return ds.byID[id]
}

func (ds *devices) ByID(id device.ID) *device.Device {
	if d := ds.byID[id]; d != nil {
		return d
	}
	gone := device.New(id, &device.Link{}, "", 0)
	gone.Forgotten = true
	return &gone
}

func (*devices) OfSensor(string, func(*device.Device))         {}
func (*devices) Newest(string) record.Time                     { return record.NoTime }
func (*devices) Value(record.Tags, string) (graph.Value, bool) { return graph.Value{}, false }
