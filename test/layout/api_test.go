package layout

import (
	"go/ast"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// What is exported outside internal/ is a promise, so it is kept as a list.
func TestTheExportedAPIIsTheListedOne(t *testing.T) {
	var api []string
	for path, file := range sources(t) {
		folder := filepath.Dir(path)
		if slices.Contains(strings.Split(folder, "/"), "internal") || within(folder, "test") || file.Name.Name == "main" {
			continue
		}
		for _, declaration := range file.Decls {
			for _, line := range exported(declaration) {
				api = append(api, folder+": "+line)
			}
		}
	}
	slices.Sort(api)
	checkList(t, "docs/api.txt", api)
}

func exported(declaration ast.Decl) (lines []string) {
	switch d := declaration.(type) {
	case *ast.FuncDecl:
		owner := ""
		if d.Recv != nil {
			owner = strings.TrimPrefix(types.ExprString(d.Recv.List[0].Type), "*") + "."
		}
		if d.Name.IsExported() && (owner == "" || ast.IsExported(owner)) {
			lines = append(lines, "func "+owner+d.Name.Name+strings.TrimPrefix(types.ExprString(d.Type), "func"))
		}
	case *ast.GenDecl:
		for _, spec := range d.Specs {
			switch spec := spec.(type) {
			case *ast.ValueSpec:
				lines = append(lines, exportedNames(d.Tok.String()+" ", spec.Names, "")...)
			case *ast.TypeSpec:
				lines = append(lines, exportedType(spec)...)
			}
		}
	}
	return lines
}

func exportedType(spec *ast.TypeSpec) []string {
	if !spec.Name.IsExported() {
		return nil
	}
	kind, members := types.ExprString(spec.Type), &ast.FieldList{}
	switch t := spec.Type.(type) {
	case *ast.StructType:
		kind, members = "struct", t.Fields
	case *ast.InterfaceType:
		kind, members = "interface", t.Methods
	}
	lines := []string{"type " + spec.Name.Name + " " + kind}
	for _, member := range members.List {
		lines = append(lines, exportedNames("type "+spec.Name.Name+".", member.Names, " "+types.ExprString(member.Type))...)
	}
	return lines
}

func exportedNames(prefix string, names []*ast.Ident, suffix string) (lines []string) {
	for _, name := range names {
		if name.IsExported() {
			lines = append(lines, prefix+name.Name+suffix)
		}
	}
	return lines
}
