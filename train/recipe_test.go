package train_test

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

// listJSONKeys returns the keys of a struct type, and those of a nested struct as "parent.child".
func listJSONKeys(structType reflect.Type, prefix string) (keys []string) {
	for field := range structType.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && key == "":
			keys = append(keys, listJSONKeys(field.Type, prefix)...)
		case field.Type.Kind() == reflect.Struct && field.Type != reflect.TypeFor[verify.Eps](): // which is a string
			keys = append(keys, listJSONKeys(field.Type, prefix+key+".")...)
		default:
			keys = append(keys, prefix+key)
		}
	}
	return keys
}

func TestManualListsEveryRecipeKey(t *testing.T) {
	page, err := os.ReadFile("../docs/training.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## Recipe fields")
	var firstCells string
	for line := range strings.Lines(section) {
		if cells := strings.Split(line, "|"); len(cells) > 2 {
			firstCells += cells[1]
		}
	}
	for _, structType := range []reflect.Type{reflect.TypeFor[train.Plan](), reflect.TypeFor[train.Recipe]()} {
		for _, key := range listJSONKeys(structType, "") {
			if !strings.Contains(firstCells, "`"+key+"`") {
				t.Errorf("docs/training.md has no row for the key %q of %v", key, structType)
			}
		}
	}
}
