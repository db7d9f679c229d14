package expr

import "github.com/mainstay/mainstay/internal/value"

// Dependency is a variable that an expression reads, or one member of it.
type Dependency struct {
	Input Inputs
	// Member is "" when the whole variable is read.
	Member string
}

// Dependencies are the values, apart from ".", that decide the results of some expressions.
type Dependencies []Dependency

// DependenciesOf returns what the expressions, some of which may be nil, read of the given variables.
func DependenciesOf(inputs Inputs, all ...*Expr) (found Dependencies) {
	for _, e := range all {
		for input := Args; input < Dot; input <<= 1 {
			members, whole := e.Members(input & inputs)
			if whole {
				members = []string{""}
			}
			for _, member := range members {
				found = append(found, Dependency{input, member})
			}
		}
	}
	return found
}

// AppendKey appends text that differs whenever one of the values does, for use in
// a cache key. It appends nothing for those that are null.
func (d Dependencies) AppendKey(dst []byte, env *Env) []byte {
	for _, read := range d {
		v := env.input(read.Input, value.Value{})
		if read.Member != "" {
			v = v.Get(read.Member)
		}
		if !v.IsNull() {
			dst = v.AppendJSON(append(append(append(dst, variables[read.Input.index()]...), read.Member...), '='))
		}
	}
	return dst
}
