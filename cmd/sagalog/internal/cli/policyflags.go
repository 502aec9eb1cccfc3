package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/sagalog/sagalog/internal/policy"
)

// policyFlags adds --preset and --policy.
func policyFlags(cmd *cobra.Command, from *policy.Sources) {
	cmd.Flags().StringVar(&from.Preset, "preset", "", "a built-in policy, by `NAME`: "+strings.Join(policy.Presets(), " or "))
	cmd.Flags().StringVar(&from.File, "policy", "", "a policy `FILE`, which adds to the preset")
	_ = cmd.RegisterFlagCompletionFunc("preset", cobra.FixedCompletions(policy.Presets(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}
