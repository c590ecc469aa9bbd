package graph

// Configure puts settings in force: the specs of all operators, inputs before their readers. An
// operator whose Meaning stays keeps its state. Any other retires first, while its old readers
// can still take its last rows.
func (g *Graph) Configure(specs []Spec) {
	wanted := map[string]Spec{}
	for _, spec := range specs {
		wanted[spec.Stream().Name] = spec
	}
	kept := map[string]*node{}
	for _, n := range g.nodes {
		name := n.spec.Stream().Name
		if next := g.carry(n, wanted[name]); next != nil {
			kept[name] = next
		}
	}

	g.nodes = nil
	for _, source := range g.sources {
		source.readers = nil
	}
	for _, spec := range specs {
		n := kept[spec.Stream().Name]
		if n == nil {
			n = g.newNode(spec)
			kept[spec.Stream().Name] = n
		}
		n.readers, g.nodes = nil, append(g.nodes, n)
		for _, name := range spec.Stream().From {
			source := g.sourceOf(name, kept)
			source.readers = append(source.readers, n)
		}
	}
	g.Signal(&Signal{Kind: Rewired})
}

func (g *Graph) sourceOf(stream string, nodes map[string]*node) *Source {
	if n := nodes[stream]; n != nil {
		return &n.Source
	}
	return g.Source(stream)
}

func (g *Graph) newNode(spec Spec) *node {
	n := &node{graph: g, spec: spec}
	n.operator = n.start()
	n.signal(&Signal{Kind: Added})
	return n
}

// carry gives the node that takes the place of n under a spec, or nil if there is no spec.
func (g *Graph) carry(n *node, spec Spec) (next *node) {
	switch {
	case spec == nil:
		n.retire(nil)
	case spec.Stream().Kind == n.spec.Stream().Kind && spec.Meaning() == n.spec.Meaning():
		n.spec = spec
		n.operator.Retune(spec)
		return n
	default:
		next = g.newNode(spec)
		n.retire(next.operator)
	}
	n.Signal(&Signal{Kind: InputRestarted, Name: n.spec.Stream().Name})
	return next
}

// Reset starts one operator afresh, with an event, because its stored state cannot be used. Call
// it once all the others are loaded.
func (g *Graph) Reset(stream, cause string) {
	for _, n := range g.nodes {
		if n.spec.Stream().Name == stream {
			n.reset(cause)
		}
	}
}
