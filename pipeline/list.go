package pipeline

import "slices"

// headroom holds the arrays under a group's lists, which may have free places before their first
// items. With them a backlog that comes newest first costs no more than one in order.
type headroom struct {
	slices  []slice
	samples []sample
}

func (g *group) headroom() *headroom {
	if g.extras().headroom == nil {
		g.extra.headroom = &headroom{}
	}
	return g.extra.headroom
}

// longList is the length from which moving a whole list is worth avoiding.
const longList = 256

func (g *group) hasLongList() bool {
	return len(g.slices) > longList || g.series() != nil && len(g.series().pending) > longList
}

// nearFront reports whether an insertion at i is worth moving the list's front instead of its rest.
func nearFront(i, length int) bool { return length > longList && i < length/4 }

// insertNearFront is slices.Insert by moving the items before i down. Array is kept between calls.
func insertNearFront[T any](list []T, i int, item T, array *[]T) []T {
	free := cap(*array) - cap(list)
	if free <= 0 || &(*array)[free] != &list[0] {
		free = len(list) / 2
		*array = make([]T, free+len(list)+free/2)
		copy((*array)[free:], list)
	}
	longer := (*array)[free-1 : free+len(list)]
	copy(longer, longer[1:i+1])
	longer[i] = item
	return longer
}

// dropFirst removes the first n items. A short rest moves down, so that the usual list of one or
// two keeps its memory; a long one stays put, so that the cost does not grow with it.
func dropFirst[T any](list []T, n int) []T {
	const short = 8
	switch rest := list[n:]; {
	case len(rest) > short:
		clear(list[:n])
		return rest
	case cap(list) > 8*short:
		return append([]T(nil), rest...)
	}
	return slices.Delete(list, 0, n)
}
