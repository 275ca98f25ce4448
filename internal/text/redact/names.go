package redact

import (
	"regexp"
	"slices"
	"strings"
)

var (
	passwordEndings = []string{"password", "passwd", "passphrase", "requirepass", "_pass", "_pwd"}
	// secretEndings is how the name of a secret ends. Names such as secretName and max_tokens end otherwise.
	secretEndings = slices.Concat(passwordEndings, []string{
		"secret", "token", "credential", "credentials", "_creds", "signature", "authorization", "cookie",
		"_key", "apikey", "api_keys", "accesskey", "accountkey", "privatekey", "secretkey", "licensekey",
		"connection_string", "connectionstring", "_dsn", "_pat", "basic_auth",
	})
	// variants may follow such an ending, as in DB_PASSWORD_PROD.
	variants = []string{"prod", "production", "staging", "dev", "test", "old", "new", "base", "b64", "json", "value"}
	// innocentEndings name a tokenizer's symbol, a column or a Secret, and switchStarts an option with no value.
	innocentEndings = []string{
		"_bos_token", "_eos_token", "_pad_token", "_unk_token", "_sep_token", "_cls_token", "_mask_token",
		"_stop_token", "_max_token", "_per_token", "_first_token",
		"_sort_key", "_partition_key", "_primary_key", "_foreign_key", "_cache_key", "_public_key", "_topology_key",
		"_label_key", "_input_key", "_output_key", "_text_key", "_metric_key", "_object_key",
		"_forward_pass", "_backward_pass", "_pull_secret", "_tls_secret",
	}
	switchStarts = []string{"_no_", "_use_", "_ask_", "_skip_", "_enable_", "_disable_", "_require_"}

	// settings are the values that say whether there is a secret, and not what it is.
	settings = []string{"0", "1", "true", "false", "yes", "no", "on", "off", "none", "null", "nil", "<nil>"}
	// reference matches a shell's or Kubernetes' references to variables or commands, and a path below one.
	reference = regexp.MustCompile(`^"?(?:\$(?:\([^)]*\)|\{\w+\}|[A-Z_][A-Z0-9_]*|[a-z_]+)[:@-]?)+(?:/[\w./-]*)?"?$`)
	// filePath asks for a dot or a usual folder, since base64 can start with a slash too.
	filePath = regexp.MustCompile(`^(?:(?:~|\.\.?)?/[\w./-]+\.\w{2,4}|/(?:etc|var|run|home|mnt|opt|tmp)/[\w./-]+)$`)
)

// normalName gives "_api_key" for --api-key, API_KEY_2 and api.key.prod alike.
func normalName(name string) string {
	normal := make([]byte, 1, len(name)+1)
	normal[0] = '_'
	for _, c := range []byte(strings.TrimRight(strings.TrimLeft(name, "-"), "_-0123456789")) {
		switch {
		case c == '-' || c == '.':
			c = '_'
		case isUpper(c):
			c += 'a' - 'A'
		}
		normal = append(normal, c)
	}
	name = string(normal)
	if last := strings.LastIndexByte(name, '_'); slices.Contains(variants, name[last+1:]) {
		return name[:last]
	}
	return name
}

// secretName reports whether a variable, option, header or key of this name holds a secret.
func secretName(name string) bool {
	name = normalName(name)
	return endsInAny(name, secretEndings) && name != "_key" && !endsInAny(name, innocentEndings)
}

// takesSecret reports whether the word after an option is a secret.
func takesSecret(option string) bool {
	isSwitch := func(start string) bool { return strings.HasPrefix(normalName(option), start) }
	return secretName(option) && !slices.ContainsFunc(switchStarts, isSwitch)
}

func passwordName(name string) bool {
	name = normalName(name)
	return endsInAny(name, passwordEndings) && name != "_pass"
}

func endsInAny(name string, endings []string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// harmless reports whether a value is no secret whatever its name: a setting, an option, or a pointer to the secret.
func harmless(value string) bool {
	if strings.TrimSpace(value) == "" || value == Removed || isSetting(value) {
		return true
	}
	switch value[0] {
	case '-':
		return len(value) <= len("-v") || (value[1] == '-' && !strings.HasPrefix(value, "---"))
	case '$', '"':
		return reference.MatchString(value)
	case '/', '.', '~':
		return filePath.MatchString(value)
	}
	return false
}

func isSetting(value string) bool { return equalsAny(value, settings...) }

func equalsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(text, word) })
}

// identity reports whether a field names an object or a kind.
func identity(key string) bool {
	return strings.HasSuffix(key, "Name") || slices.Contains([]string{"apiVersion", "kind", "name", "namespace", "uid", "jobId"}, key)
}

func isUpper(c byte) bool        { return c >= 'A' && c <= 'Z' }
func isDigit(c byte) bool        { return c >= '0' && c <= '9' }
func isAlphanumeric(c byte) bool { return isDigit(c) || isUpper(c) || (c >= 'a' && c <= 'z') }
func inName(c byte) bool         { return isAlphanumeric(c) || c == '_' || c == '-' }
