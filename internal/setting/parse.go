package setting

import (
	"errors"
	"regexp"
	"strconv"

	"gopkg.in/yaml.v3"
)

// maxNodes bounds a document after its aliases are expanded, which a few lines can make endless.
const (
	maxNodes = 100_000
	maxDepth = 32
)

var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

func (f *File) parse(text []byte) (*Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		fault := Fault{File: f.name, Line: 1, Column: 1, Message: err.Error()}
		if parts := syntaxError.FindStringSubmatch(err.Error()); parts != nil {
			line, _ := strconv.Atoi(parts[1])
			fault.Line, fault.Message = max(line, 1), "this is not YAML: "+parts[2]
		}
		return nil, Faults{fault}
	}
	root := &Node{file: f, line: 1, column: 1}
	if len(document.Content) == 0 {
		return root, nil
	}
	budget := maxNodes
	if err := root.fill(document.Content[0], &budget, 0); err != nil {
		return nil, Faults{{File: f.name, Line: 1, Column: 1, Message: err.Error()}}
	}
	return root, nil
}

func (n *Node) fill(y *yaml.Node, budget *int, depth int) error {
	if *budget--; *budget < 0 || depth > maxDepth {
		return errors.New("the config is too large or too deep once its aliases are expanded; use fewer nested aliases")
	}
	n.line, n.column = y.Line, y.Column
	switch y.Kind {
	case yaml.AliasNode:
		return n.fill(y.Alias, budget, depth+1)
	case yaml.ScalarNode:
		if y.Tag != "!!null" {
			n.kind, n.text = scalar, y.Value
		}
	case yaml.SequenceNode:
		n.kind = list
		for i, item := range y.Content {
			child := n.child(strconv.Itoa(i))
			n.children = append(n.children, child)
			if err := child.fill(item, budget, depth+1); err != nil {
				return err
			}
		}
	case yaml.MappingNode:
		return n.fillMapping(y, budget, depth)
	case yaml.DocumentNode:
	}
	return nil
}

func (n *Node) fillMapping(y *yaml.Node, budget *int, depth int) error {
	n.kind = mapping
	var merged []*Node
	seen := map[string]int{}
	for i := 0; i+1 < len(y.Content); i += 2 {
		key := y.Content[i]
		child := n.child(key.Value)
		child.keyLine, child.keyColumn = key.Line, key.Column
		if err := child.fill(y.Content[i+1], budget, depth+1); err != nil {
			return err
		}
		switch {
		case key.Tag == "!!merge":
			merged = append(merged, child.List()...)
		case seen[key.Value] != 0:
			child.FailKeyf("%q is already set on line %d; remove one of them", key.Value, seen[key.Value])
		default:
			seen[key.Value] = key.Line
			n.children = append(n.children, child)
		}
	}
	for _, other := range merged {
		for _, child := range other.children {
			if n.find(child.key) == nil {
				n.adopt(child)
			}
		}
	}
	return nil
}

// Underlay gives n the defaults in a YAML mapping, key by key at every depth. A key that n sets,
// even to null, wins. Faults in the defaults are reported at the place of blame.
func (n *Node) Underlay(defaults []byte, blame *Node) {
	other, err := n.file.parse(defaults)
	if err != nil {
		blame.Failf("%v", err)
		return
	}
	other.moveTo(blame)
	n.underlay(other)
}

// SetDefault gives a key of n a value if it has none.
func (n *Node) SetDefault(key, value string) {
	if n.kind == absent {
		n.kind = mapping
	}
	child := n.find(key)
	if child == nil {
		child = n.child(key)
		n.adopt(child)
	}
	if child.kind == absent {
		child.kind, child.text, child.isDefault = scalar, value, true
	}
}

func (n *Node) underlay(defaults *Node) {
	if n.kind != mapping || defaults.kind != mapping {
		return
	}
	for _, child := range defaults.children {
		if own := n.find(child.key); own != nil {
			own.underlay(child)
		} else {
			n.adopt(child)
		}
	}
}

func (n *Node) adopt(child *Node) {
	child.parent = n
	n.children = append(n.children, child)
}

func (n *Node) moveTo(blame *Node) {
	n.line, n.column, n.keyLine, n.keyColumn, n.isDefault = blame.line, blame.column, blame.line, blame.column, true
	for _, child := range n.children {
		child.moveTo(blame)
	}
}

// traced rebuilds the part of n that was read during a Trace.
func (n *Node) traced() *yaml.Node {
	switch n.kind {
	case scalar:
		text, _ := n.expand()
		return &yaml.Node{Kind: yaml.ScalarNode, Value: text, Style: yaml.DoubleQuotedStyle}
	case list:
		y := &yaml.Node{Kind: yaml.SequenceNode}
		for _, child := range n.children {
			y.Content = append(y.Content, child.traced())
		}
		return y
	case mapping:
		y := &yaml.Node{Kind: yaml.MappingNode}
		for _, child := range n.children {
			if child.inTrace {
				key := &yaml.Node{Kind: yaml.ScalarNode, Value: child.key, Style: yaml.DoubleQuotedStyle}
				y.Content = append(y.Content, key, child.traced())
			}
		}
		return y
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null"}
	}
}
