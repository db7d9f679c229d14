package config_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/golden"
)

func settingsSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	text, err := config.JSONSchema()
	if err != nil {
		t.Fatal(err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("settings.json", document); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("settings.json")
}

func validate(schema *jsonschema.Schema, text []byte) error {
	var settings any
	if err := yaml.Unmarshal(text, &settings); err != nil {
		return err
	}
	return schema.Validate(settings)
}

func TestTheJSONSchemaAcceptsOurOwnSettings(t *testing.T) {
	schema, found := settingsSchema(t), 0
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "node_modules" || entry.Name() == ".cache" || entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() != config.DefaultFile:
			return nil
		}
		found++
		text, err := os.ReadFile(path)
		if err := validate(schema, text); err != nil {
			t.Errorf("%s: %v", path, err)
		}
		return err
	})
	if err != nil || found == 0 {
		t.Fatalf("found %d files: %v", found, err)
	}
}

func TestTheJSONSchemaAgreesWithTheLoader(t *testing.T) {
	schema, file := settingsSchema(t), filepath.Join(t.TempDir(), config.DefaultFile)
	const service = "services: {a: {url: 'http://a', %}}"
	for text, isValid := range map[string]bool{
		"":                                   true,
		"auth:":                              true,
		"deadline: 1m0.5s\ncoreDeadline: 1h": true,
		"deadline: ${DEADLINE:-1s}":          true,
		"shutdown: {delay: 0}":               true,
		"limits: {body: 1.5 MiB}":            true,
		"limits: {body: 1000, depth: '20'}":  true,
		"origins: https://shop.example":      true,
		"log: {level: '${LEVEL:-warn}'}":     true,
		"%headers: {x-version: 2}":           true,
		"%notTaken: 502":                     true,
		"dedline: 1s":                        false,
		"deadline: 300":                      false,
		"deadline: soon":                     false,
		"limits: {body: large}":              false,
		"limits: {depth: -1}":                false,
		"graphiql: maybe":                    false,
		"log: {level: loud}":                 false,
		"listen: [a]":                        false,
		"%breaker: {opensFor: 1s}":           false,
		"%notTaken: [often]":                 false,
	} {
		if setting, ofService := strings.CutPrefix(text, "%"); ofService {
			text = strings.Replace(service, "%", setting, 1)
		}
		golden.Write(t, file, text)
		_, problems := config.Load(file)
		if err := validate(schema, []byte(text)); (err == nil) != isValid || (problems.Err() == nil) != isValid {
			t.Errorf("%q: the schema says %v, and the loader %v", text, err, problems)
		}
	}
}

func TestTheJSONSchemaDescribesEverySetting(t *testing.T) {
	var walk func(path string, s *jsonschema.Schema)
	walk = func(path string, s *jsonschema.Schema) {
		for key, setting := range s.Properties {
			if setting.Description == "" {
				t.Errorf("descriptions.go lacks %q", path+key)
			}
			if setting.Default != nil && setting.Validate(*setting.Default) != nil {
				t.Errorf("the default of %s is not valid", path+key)
			}
			walk(path+key+".", setting)
		}
		for _, alternative := range s.AnyOf {
			walk(path, alternative)
		}
		if each, ok := s.AdditionalProperties.(*jsonschema.Schema); ok {
			walk(path, each)
		}
	}
	walk("", settingsSchema(t))
}
