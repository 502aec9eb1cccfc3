package cli

import (
	"errors"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/sagalog/sagalog/anchor"
	"github.com/sagalog/sagalog/internal/text"
)

func (a *app) keygenCommand() *cobra.Command {
	var origin string
	cmd := &cobra.Command{
		Use:     "keygen --origin NAME FILE",
		GroupID: groupAnchor,
		Short:   "Make the key that signs checkpoints",
		Long: `Write a new secret key to FILE, for its owner alone, and its public key to
FILE.pub. It never overwrites a file.

The origin names the tree that the key signs. Choose a name that nobody else would,
and a new one for each key.`,
		Example: `  sagalog keygen --origin example.com/payments/1 seal.key`,
		Args:    argCount(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if origin == "" {
				return usageError(cmd, "--origin is missing: name the tree, as in --origin example.com/payments/1")
			}
			key, err := anchor.GenerateKey(origin)
			if err == nil {
				err = key.Save(args[0])
			}
			if errors.Is(err, fs.ErrExist) {
				return withHint(err, "A key is never overwritten. Choose another name for the file.")
			} else if err != nil {
				return err
			}
			a.out.Printf("Wrote the secret key to %[1]s. Keep it away from whoever controls the database.\n"+
				"Wrote the public key to %[1]s.pub. Give it to whoever verifies:\n  %[2]s\n", text.Escape(args[0]), key.Public())
			return nil
		},
	}
	cmd.Flags().StringVar(&origin, "origin", "", "the `name` of the tree, such as example.com/payments/1")
	return cmd
}
