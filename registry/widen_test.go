package registry

import (
	"reflect"
	"slices"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

// fill gives v a value other than zero.
func fill(t *testing.T, v reflect.Value) {
	t.Helper()
	switch kind := v.Kind(); {
	case kind == reflect.String:
		v.SetString("x")
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1)
	case v.CanFloat():
		v.SetFloat(1)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
	case kind == reflect.Struct:
		fill(t, v.Field(0))
	default:
		t.Fatalf("cannot fill a %s", kind)
	}
}

func TestEveryEntryFieldHasARule(t *testing.T) {
	entry := reflect.TypeFor[config.Entry]()
	for field := range entry.Fields() {
		if _, listed := entryRules[field.Name]; !listed {
			t.Errorf("say in entryRules whether a change to Entry.%s can widen rights", field.Name)
		}
	}
	for name := range entryRules {
		if _, exists := entry.FieldByName(name); !exists {
			t.Errorf("entryRules lists %s, which Entry lacks", name)
		}
	}
}

func TestAnEntryFieldWithoutARuleWidens(t *testing.T) {
	for field := range reflect.TypeFor[config.Entry]().Fields() {
		var set config.Entry
		fill(t, reflect.ValueOf(&set).Elem().FieldByIndex(field.Index))
		for _, c := range []change{{now: set}, {was: set}} {
			if got := c.widenedKeys(nil); !slices.Equal(got, []string{keyOf(field.Name)}) {
				t.Errorf("a change to %s widens %q", field.Name, got)
			}
		}
	}
}

func TestASettingIsHeldUnlessItIsHarmless(t *testing.T) {
	appliesWhenSet := map[string]bool{
		"Path": true, "Problems": true, "Tools": true, "AgentDirs": true, "DangerousFlags": true,
		"Security": false, "AllowedCommands": false, "Limits": false, "Knowledge": false,
	}
	var next config.Config
	for _, part := range []any{&next, &next.Security} {
		for field, value := range reflect.ValueOf(part).Elem().Fields() {
			want, listed := appliesWhenSet[field.Name]
			if !listed {
				t.Errorf("say here whether a reload applies %s; it does only if holdSettings takes it", field.Name)
			}
			fill(t, value)
			held, waiting := holdSettings(&config.Config{}, &next)
			applied := reflect.DeepEqual(*held, next)
			if applied != want || applied != (len(waiting) == 0) {
				t.Errorf("%s: applied is %v, and %q wait for a restart", field.Name, applied, waiting)
			}
			value.SetZero()
		}
	}
}
