package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sagalog/sagalog/chain"
	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/text"
)

func (a *app) approvalsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "approvals [SAGA]",
		GroupID: groupAct,
		Short:   "List the calls that wait for approval",
		Long: `List the calls that wait for a person, each with the whole input that it will
run with. Characters that a terminal would hide or obey are shown as escapes.`,
		Example: `  sagalog approvals
  sagalog approvals --json | jq length`,
		Args:              argCount(0, 1),
		ValidArgsFunction: a.completeSaga,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withReview(cmd.Context(), readOnly, func(review engine.Review) (result error) {
				pending := []engine.Approval{}
				for request, err := range review.Requests(cmd.Context(), strings.Join(args, ""), engine.Place{}) {
					switch {
					case engine.Untrusted(err):
						a.complain(err)
						result = exitFinding
					case err != nil:
						return err
					default:
						pending = append(pending, request.Approval)
					}
				}
				if !asJSON {
					a.printApprovals(pending)
				} else if err := a.out.JSON(pending); err != nil {
					return err
				}
				return result
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON array")
	return cmd
}

func (a *app) printApprovals(pending []engine.Approval) {
	label := func(name string) string { return a.out.paint(faint, name) }
	for _, p := range pending {
		a.out.Printf("%s  %s\n", a.out.paint(bold, text.Escape(p.ToolName)), label("expires in "+time.Until(p.Expires).Round(time.Second).String()))
		a.out.Printf("  %s %s\n  %s %d\n", label("saga  "), text.Escape(p.SagaID), label("seq   "), p.Seq)
		if p.Server != "" {
			a.out.Printf("  %s %s\n", label("server"), text.Escape(p.Server))
		}
		a.out.Printf("  %s %s\n", label("input "), text.Preview([]byte(p.Input), 16*chain.MaxData))
		if p.Redacted != nil {
			a.out.Printf("  %s %s\n", label("hidden"), a.out.paint(yellow, text.Escape(p.Hidden)))
		}
		a.out.Printf("\n")
	}
	if len(pending) == 0 {
		a.err.Printf("No call waits for approval in %s.\n", a.journalName())
	} else {
		_ = a.out.Flush() // an error here comes back in Main
		a.err.Printf("Decide with `sagalog approve SAGA SEQ` or `sagalog reject SAGA SEQ`.\n")
	}
	_ = a.err.Flush()
}
