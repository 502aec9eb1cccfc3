package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/store"
	"github.com/sagalog/sagalog/internal/store/pgurl"
)

func (a *app) migrateCommand() *cobra.Command {
	var (
		roles   []string
		reindex bool
	)
	cmd := &cobra.Command{
		Use:     "migrate",
		GroupID: groupSetUp,
		Short:   "Set up or upgrade the schema, and grant append-only rights",
		Long: `Create the journal's tables, or bring them up to date. Commands that write do
this by themselves when they have the right to.

On PostgreSQL, run it as the role that should own the tables, and use --grant for
the application's role. That role can then read and append, and cannot update,
delete or truncate the evidence.`,
		Example: `  sagalog migrate
  sagalog migrate --db postgres://owner@db.example/app --grant agent`,
		Args: argCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if place, err := a.location(); err == nil && len(roles) > 0 && !pgurl.Is(place) {
				return withHint(errors.New("--grant needs PostgreSQL: SQLite has no roles"),
					"Give a postgres:// URL in --db, or protect the file with its permissions.")
			}
			return a.withEngine(cmd.Context(), readWrite, func(e *engine.Engine) error {
				a.out.Printf("The schema of %s is up to date.\n", a.journalName())
				for _, role := range roles {
					if err := e.Store.(store.Granter).Grant(cmd.Context(), role); err != nil {
						return fmt.Errorf("grant: %w", err)
					}
					a.out.Printf("Role %q can read and append, and cannot change the evidence.\n", role)
				}
				if !reindex {
					return nil
				}
				n, err := e.Reindex(cmd.Context())
				if err != nil {
					return withHint(err, "Until `sagalog migrate --reindex` has run to its end, workers and listings miss sagas.")
				}
				a.out.Printf("Rebuilt the index from the entries: it holds %s.\n", sagas(n))
				return nil
			})
		},
	}
	cmd.Flags().StringArrayVar(&roles, "grant", nil, "give this PostgreSQL `role` the rights of an application; may be repeated")
	cmd.Flags().BoolVar(&reindex, "reindex", false, "rebuild the table that tells workers and listings where to look")
	return cmd
}
