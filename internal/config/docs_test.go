package config_test

import (
	"os"
	"reflect"
	"regexp"
	"testing"

	"github.com/mainstay/mainstay/internal/config"
)

func TestEverySettingIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	var walk func(reflect.Type)
	walk = func(typ reflect.Type) {
		for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Map {
			typ = typ.Elem()
		}
		if typ.Kind() != reflect.Struct {
			return
		}
		for field := range typ.Fields() {
			if key := field.Tag.Get("yaml"); key != "" && key != "-" {
				if !regexp.MustCompile("[`.]" + key + "[`.:]").Match(page) {
					t.Errorf("docs/settings.md does not mention %s, of %s", key, typ.Name())
				}
				walk(field.Type)
			}
		}
	}
	walk(reflect.TypeFor[config.Config]())
}
