package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/sagalog/sagalog/cmd/sagalog/internal/demo"
)

func (a *app) demoCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:     "demo",
		GroupID: groupSetUp,
		Short:   "See what sagalog does, on a scratch journal",
		Long: `Tell the story of sagalog on a scratch journal, DIR/journal.db, which is left
intact, with its key and anchor, for you to look at. Only other scratch files are
tampered with. Your own journal is not opened.`,
		Example: `  sagalog demo
  sagalog demo --dir ./try`,
		Args: argCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if dir == "" {
				dir, err = os.MkdirTemp("", "sagalog-demo-")
				if err != nil {
					return err
				}
			}
			return demo.Run(cmd.Context(), dir, a.out.file, func(title string) string { return a.out.paint(bold, title) })
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "", "the `folder` for the scratch journal (default: a new temporary one)")
	return cmd
}
