package pipelinefile

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/runtime"
)

func builtIn() map[string]Kind {
	return map[string]Kind{
		"command":  {Decode: decodeCommand},
		"template": {Decode: decodeTemplate},
		"copy":     {Decode: decodeCopy},
		"fetch":    {Decode: decodeFetch},
		"service":  {Decode: decodeService},
		"file":     {Decode: decodeFile},
		"line":     {Decode: decodeLine},
		"package":  {Decode: decodePackage},
		"reboot":   {Decode: decodeReboot},
		"set":      {Decode: decodeSet},
		"print":    {Decode: decodePrint},
		"fail":     {Decode: decodeFail},
	}
}

// Changes notes an error if the task promises to be read-only.
func (c Call) Changes() {
	if c.ReadOnly {
		c.Errorf("makes changes, so its task cannot be readOnly; remove that")
	}
}

func decodeCommand(c Call) Build {
	text := script(c.Node.Node)
	c.task.script = text
	return func(s *Scope) action.Action {
		return action.Command{Script: text, Env: c.task.env(s), AsUser: c.task.asUser, ReadOnly: c.ReadOnly}
	}
}

func decodeService(c Call) Build {
	c.Changes()
	c.Allow("name", "state", "enabled", "restartOn")
	if c.IsMapping() && !c.Get("state").Exists() && !c.Get("enabled").Exists() && !c.Get("restartOn").Exists() {
		c.Errorf("asks for nothing; add state, enabled or restartOn")
	}
	name, state := parsed(c.Need("name"), unitName), parsed(c.Get("state"), serviceState)
	enabled := parsed(c.Get("enabled"), func(text string) (*bool, error) {
		value, err := truth(text)
		return &value, err
	})
	restartOn := each(c.Get("restartOn"), func(n Node) Text { return parsed(n, hostPath) })
	return func(s *Scope) action.Action {
		return action.Service{Name: name(s), State: state(s), Enabled: enabled(s), RestartOn: restartOn(s)}
	}
}

func unitName(text string) (string, error) {
	if text == "" || strings.ContainsAny(text, " \t\n/*?[") {
		return "", fmt.Errorf("%q is not the name of one unit; give it as systemctl takes it, such as nginx", text)
	}
	return text, nil
}

func serviceState(text string) (action.ServiceState, error) {
	switch state := action.ServiceState(strings.ToLower(text)); state {
	case "started":
		return action.Running, nil
	case action.Running, action.Stopped, action.Restarted:
		return state, nil
	}
	return "", fmt.Errorf("there is no state %q; use running, stopped or restarted", text)
}

func decodeSet(c Call) Build {
	c.task.looks, c.task.sets = true, c.Keys()
	c.d.names.sets = append(c.d.names.sets, c.task.sets...)
	value := c.Value()
	return func(s *Scope) action.Action {
		values, _ := value(s).(map[string]any)
		return action.Look(func(_ context.Context, h *runtime.Host) error {
			s.run.remember(h, func(m *memory) {
				for name, value := range values {
					m.vars, m.unknown = with(m.vars, name, value), with(m.unknown, name, false)
				}
			})
			return nil
		})
	}
}

func decodePrint(c Call) Build {
	c.task.looks = true
	message := c.Template()
	return func(s *Scope) action.Action {
		text := s.shown(strings.TrimRight(message(s), "\n"))
		return action.Func(func(ctx context.Context, _ *runtime.Host) (action.Plan, error) {
			report.Infof(ctx, "%s", text)
			return action.Plan{Result: action.Result{Stdout: []byte(text + "\n")}}, nil
		})
	}
}

func decodeFail(c Call) Build {
	c.task.looks = true
	message := c.Template()
	return func(s *Scope) action.Action {
		err := errors.New(s.shown(strings.TrimRight(message(s), "\n")))
		return action.Look(func(context.Context, *runtime.Host) error { return action.Permanent(err) })
	}
}
