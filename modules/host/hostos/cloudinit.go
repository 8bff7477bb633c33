package hostos

import (
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
)

// editTemplates keeps kk's block in the templates from which cloud-init writes /etc/hosts at each boot.
// kk's own setting stops that only if the user data is silent, and Proxmox's is not.
func editTemplates(lines string) action.Action {
	return editEach([]string{"/etc/cloud/templates/hosts.*.tmpl"}, func(path, text string) (string, error) { return withHostsBlock(path, text, lines) })
}

// withHostsBlock leaves the first line, which says what kind of template it is.
func withHostsBlock(path, template, lines string) (string, error) {
	kind, body, _ := strings.Cut(template, "\n")
	if !strings.Contains(kind, "template:jinja") {
		return template, nil
	}
	body, err := block("hosts").replace(path, body, strings.ReplaceAll(lines, "{", "{{ '{' }}"))
	return kind + "\n" + body, err
}
