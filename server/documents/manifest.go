package documents

import (
	"fmt"

	"github.com/mainstay/mainstay/internal/textfile"
	"github.com/mainstay/mainstay/internal/value"
)

// readManifest gives add each document of a manifest: Apollo's, which lists
// operations, or graphql-codegen's or Relay's, which map ids to texts.
func readManifest(file string, add func(id, text string) error) error {
	content, err := textfile.Read(file)
	if err != nil {
		return err
	}
	manifest, err := value.Parse([]byte(content))
	if err != nil {
		return err
	}
	if manifest.Kind() != value.Object {
		return fmt.Errorf("a manifest is a JSON object, not %s", manifest.Kind())
	}

	if operations := manifest.Get("operations"); operations.Kind() == value.List {
		for i, operation := range operations.Items() {
			id, body := operation.Get("id"), operation.Get("body")
			if !isText(id) || !isText(body) {
				return fmt.Errorf("operation %d needs an id and a body", i+1)
			}
			if err := add(id.Text(), body.Text()); err != nil {
				return err
			}
		}
		return nil
	}
	for id, text := range manifest.Members() {
		if bare(id) == "" || !isText(text) {
			return fmt.Errorf("%q is not an id with the text of a document", id)
		}
		if err := add(id, text.Text()); err != nil {
			return err
		}
	}
	return nil
}

func isText(v value.Value) bool { return v.Kind() == value.String && bare(v.Text()) != "" }
