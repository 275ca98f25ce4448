package redact

import (
	"reflect"
	"strings"
)

// Fields scrubs the sentences in the status or report that target points to, and reports whether any
// changed. A sentence is a field named Message or LogTail, or any other text with a space in it but a
// job's id. Names, addresses and states stay, since programs act on them.
//
// It writes to *target alone, so what that shares with a cache is safe.
func (s *Scrubber) Fields(target any) bool {
	value := reflect.ValueOf(target).Elem()
	clean, changed := s.field("", value)
	if changed {
		value.Set(clean)
	}
	return changed
}

// field returns a scrubbed copy of a value, if that differs from it.
func (s *Scrubber) field(name string, value reflect.Value) (clean reflect.Value, changed bool) {
	switch value.Kind() {
	case reflect.String:
		text := value.String()
		if name == "Message" || name == "LogTail" || (name != "JobID" && strings.ContainsAny(text, " \n")) {
			scrubbed := s.Text(text)
			return reflect.ValueOf(scrubbed).Convert(value.Type()), scrubbed != text
		}
	case reflect.Pointer:
		if content, differs := s.field(name, value.Elem()); differs {
			clean = reflect.New(content.Type())
			clean.Elem().Set(content)
		}
	case reflect.Struct:
		clean = s.structFields(value)
	case reflect.Slice:
		clean = s.items(name, value)
	case reflect.Map:
		clean = s.entries(name, value)
	default:
	}
	return clean, clean.IsValid()
}

func (s *Scrubber) structFields(value reflect.Value) (clean reflect.Value) {
	for i := range value.NumField() {
		if !value.Field(i).CanInterface() {
			continue
		}
		if field, changed := s.field(value.Type().Field(i).Name, value.Field(i)); changed {
			if !clean.IsValid() {
				clean = reflect.New(value.Type()).Elem()
				clean.Set(value)
			}
			clean.Field(i).Set(field)
		}
	}
	return clean
}

func (s *Scrubber) items(name string, list reflect.Value) (clean reflect.Value) {
	for i := range list.Len() {
		if item, changed := s.field(name, list.Index(i)); changed {
			if !clean.IsValid() {
				clean = reflect.AppendSlice(reflect.Zero(list.Type()), list)
			}
			clean.Index(i).Set(item)
		}
	}
	return clean
}

func (s *Scrubber) entries(name string, mapping reflect.Value) (clean reflect.Value) {
	for key, value := range mapping.Seq2() {
		if entry, changed := s.field(name, value); changed {
			if !clean.IsValid() {
				clean = reflect.MakeMap(mapping.Type())
				for key, value := range mapping.Seq2() {
					clean.SetMapIndex(key, value)
				}
			}
			clean.SetMapIndex(key, entry)
		}
	}
	return clean
}
