package action

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// Tree is a folder on the workstation, as it was when it was read.
type Tree struct {
	files   []treeFile
	folders []treeFile
}

// treeFile has a name from the top of the tree, with slashes.
type treeFile struct {
	name   string
	mode   fs.FileMode
	source Source
}

// LocalFolder lists all that a folder holds. A link to a file counts as that
// file. Each is hashed once, however many hosts it goes to.
func LocalFolder(folder string) (Tree, error) {
	var t Tree
	info, err := os.Stat(folder)
	if err == nil {
		err = t.addFolder(folder, ".", info.Mode())
	}
	return t, err
}

func (t *Tree) addFolder(local, name string, mode fs.FileMode) error {
	entries, err := os.ReadDir(local)
	if err != nil {
		return err
	}
	t.folders = append(t.folders, treeFile{name: name, mode: mode & modeBits})
	for _, e := range entries {
		local, name := filepath.Join(local, e.Name()), path.Join(name, e.Name())
		switch info, err := os.Stat(local); {
		case err != nil:
			return err
		case info.Mode().IsRegular():
			t.files = append(t.files, treeFile{name, info.Mode() & modeBits, LocalFile(local)})
		case !e.IsDir():
			return fmt.Errorf("%s is neither a plain file nor a link to one; move it away", local)
		default:
			if err := t.addFolder(local, name, info.Mode()); err != nil {
				return err
			}
		}
	}
	return nil
}
