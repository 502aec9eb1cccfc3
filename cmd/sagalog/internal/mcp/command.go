package mcp

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	launcher  = regexp.MustCompile(`^(npx|bunx|uvx|node|python[0-9.]*)$`)
	plainName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.+-]{0,99}$`)
)

// Label names a server after its program or, if that only launches it, after its
// package or script. It takes no other argument, since any may be a secret.
func Label(command []string) string {
	name := func(arg string) string {
		base, _, _ := strings.Cut(path.Base(strings.ReplaceAll(arg, `\`, "/")), "@") // a version
		return strings.TrimSuffix(strings.TrimSuffix(base, ".exe"), ".cmd")
	}
	label := name(command[0])
	rest := slices.DeleteFunc(slices.Clone(command[1:]), func(arg string) bool { return arg == "-y" || arg == "--yes" || arg == "-m" })
	if launcher.MatchString(label) && len(rest) > 0 && !strings.HasPrefix(rest[0], "-") && !strings.Contains(rest[0], "://") && plainName.MatchString(name(rest[0])) {
		return name(rest[0])
	} else if !plainName.MatchString(label) {
		return "server"
	}
	return label
}

// Environment returns env without what would open the journal to the server.
func Environment(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		return name == "SAGALOG_DB" || name == "SAGALOG_SECRET" || name == "SAGALOG_OLD_SECRET" || name == "SAGALOG_KEY"
	})
}
