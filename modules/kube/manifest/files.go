package manifest

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// ReadFiles returns the objects in a file, or in the .yaml, .yml and .json
// files below a folder, in order of name. See [Read] for values.
func ReadFiles(path string, values config.Object) (Objects, error) {
	root, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	var all Objects
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		isManifest := file == root || slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(file))
		if err != nil || entry.IsDir() || !isManifest {
			return err
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		objects, err := Read(file, text, values)
		all = append(all, objects...)
		return err
	})
	return all, err
}

// Read parses an add-on's manifest. If there are values, it is a template for them.
func Read(name string, text []byte, values config.Object) (objects Objects, err error) {
	if !values.IsZero() {
		text, err = fillIn(text, values)
	}
	if err == nil {
		objects, err = Parse(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return objects, nil
}

func fillIn(text []byte, values config.Object) ([]byte, error) {
	var data map[string]any
	if err := values.Decode(&data); err != nil {
		return nil, err
	}
	t, err := template.New("manifest").Funcs(sprig.HermeticTxtFuncMap()).Parse(string(text))
	if err != nil {
		return nil, err
	}
	var filled bytes.Buffer
	if err := t.Execute(&filled, data); err != nil {
		return nil, err
	}
	// A missing key may still go to a function such as default.
	missing := []byte("<no value>")
	if before, _, found := bytes.Cut(filled.Bytes(), missing); found && !bytes.Contains(text, missing) {
		return nil, fmt.Errorf("line %d of the result uses a key that yaml.values lacks", 1+bytes.Count(before, []byte("\n")))
	}
	return filled.Bytes(), nil
}
