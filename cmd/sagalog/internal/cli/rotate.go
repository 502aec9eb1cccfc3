package cli

import (
	"github.com/spf13/cobra"

	"github.com/sagalog/sagalog"
	"github.com/sagalog/sagalog/internal/store/trust"
)

func (a *app) rotateCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rotate",
		GroupID: groupSetUp,
		Short:   "Replace the journal's secret, while sagas go on",
		Long: `Replace the journal's secret. The new one vouches for all that has been written,
and from then on the old one is worthless. Older backups still need it.

On SQLite, this writes a new secret into the file beside the journal.

On PostgreSQL, first give every process the new secret as SAGALOG_SECRET and the
present one as SAGALOG_OLD_SECRET. Then run this with both, as the owner of the
tables, and then take SAGALOG_OLD_SECRET away.

If it is interrupted, run it again.`,
		Example: `  sagalog rotate
  SAGALOG_SECRET=$NEW SAGALOG_OLD_SECRET=$OLD sagalog rotate --db postgres://owner@db.example/app`,
		Args: argCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withStore(cmd.Context(), readWrite, func(s sagalog.Store) error {
				if err := trust.Rotate(cmd.Context(), s); err != nil {
					return err
				}
				a.out.Printf("%s has a new secret, and the old one is retired. Back the new one up.\n", a.journalName())
				return nil
			})
		},
	}
}
