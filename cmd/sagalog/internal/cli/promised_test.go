package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestCommandsAndFlagsKeepTheirPromises(t *testing.T) {
	var offered []string
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		offered = append(offered, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			offered = append(offered, strings.Join(strings.Fields(cmd.CommandPath()+" --"+f.Name+" "+f.Value.Type()+" "+f.Shorthand), " "))
		})
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(new(app).command())
	testenv.Promised(t, "commands.txt", offered)
}
