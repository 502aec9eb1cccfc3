package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/sagalog/sagalog/internal/text"
	"github.com/sagalog/sagalog/internal/token"
)

const tokensVariable = "SAGALOG_TOKENS"

func (a *app) tokenCommand() *cobra.Command {
	var (
		path, role          string
		rotate, revoke, old bool
	)
	cmd := &cobra.Command{
		Use:     "token NAME (--role ROLE | --rotate | --revoke [--old]) --tokens FILE",
		GroupID: groupServe,
		Short:   "Make or revoke a token for the server",
		Long: `Print a new token, once, and add its hash to the tokens file. A running server
sees the change at its next request. NAME is what the journal records for the
token's decisions and sagas, so give each person and each agent its own.

Roles: agent records and runs calls; auditor reads; approver reads, decides,
resolves and asks for undos.`,
		Example: `  sagalog token payments-agent --role agent --tokens tokens.txt
  sagalog token payments-agent --rotate --tokens tokens.txt
  sagalog token payments-agent --revoke --old --tokens tokens.txt`,
		Args: argCount(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("tokens") {
				path = os.Getenv(tokensVariable)
			}
			name := args[0]
			switch {
			case path == "":
				return usageError(cmd, "name the tokens file with --tokens or "+tokensVariable)
			case revoke && rotate, rotate && role != "", !rotate && !revoke && role == "", old && !revoke:
				return usageError(cmd, "give one of --role, --rotate and --revoke; --old goes with --revoke")
			case revoke:
				n, err := token.Revoke(path, name, old)
				if err == nil {
					a.out.Printf("Revoked %s of %s.\n", text.Count(n, "token", "tokens"), text.Escape(name))
				}
				return err
			case rotate:
				return a.printToken(token.Rotate(path, name))
			default:
				parsed, err := token.ParseRole(role)
				if err != nil {
					return usageError(cmd, err.Error())
				}
				return a.printToken(token.Add(path, token.Holder{Name: name, Role: parsed}))
			}
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&path, "tokens", "", "the tokens `file`, which is created if need be (default $"+tokensVariable+")")
	flags.StringVar(&role, "role", "", "the `role` of a new name: agent, auditor or approver")
	flags.BoolVar(&rotate, "rotate", false, "give the name one more token, and keep those that it has")
	flags.BoolVar(&revoke, "revoke", false, "remove the tokens of the name")
	flags.BoolVar(&old, "old", false, "with --revoke: keep the newest")
	return cmd
}

func (a *app) printToken(secret string, err error) error {
	if errors.Is(err, token.ErrTaken) {
		return withHint(err, "Give it another with --rotate, or first remove it with --revoke.")
	} else if err == nil {
		a.out.Printf("%s\n", secret)
	}
	return err
}
