// Package importer is what the importers share: the project that a service is
// imported into, its generated file, and its entry in the settings.
//
// Each importer beneath this package reads one kind of description. It calls
// [Open], adds root fields and types to the project's schema, and calls [Project.Write].
package importer

import (
	"github.com/mainstay/mainstay/internal/problem"
)

// Options say where to import a service to, and which parts of it.
type Options struct {
	// Dir is the project's folder, which may hold a project already.
	Dir string
	// Service names the service in the settings. By default its description gives the name.
	Service string
	// Update rewrites the generated file of a service that the project has.
	Update bool
	Choices
}

// Result says what an import did.
type Result struct {
	Service string
	// Schema and Settings are the paths of the two files. Overlay is that of a new, empty overlay, or "".
	Schema, Settings, Overlay string
	// Imported counts the root fields, out of the Operations that were chosen.
	Imported, Operations int
	// Skipped says why each of the other operations was left out. Notes holds those
	// lines, and all else that the schema says less exactly than the description.
	Skipped, Notes []string
	// Variables are those that the service's new entry in the settings reads.
	Variables []Variable
	// Changes is nil unless this was an update.
	Changes *Changes
}

// Variable is an environment variable, with its default or the form of its value.
type Variable struct{ Name, Hint string }

// Changes says what an update means for the rest of the project.
type Changes struct {
	// Added and Removed name root fields, as in "Query.orders".
	Added, Removed []string
	// Problems holds each overlay that no longer fits, and whatever else `check` now says.
	Problems problem.List
}
