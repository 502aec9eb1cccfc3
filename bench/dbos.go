package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strconv"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite"

	"github.com/sagalog/sagalog/internal/test/pgtest"
)

// workflows is DBOS, with a workflow for a saga.
type workflows struct {
	dbos  dbos.Context
	watch *stopwatch
	count func(from string) (int64, error)
}

func openDBOSOnPostgres(connections int) opener {
	return func(ctx context.Context, p place, watch *stopwatch) (system, error) {
		w := &workflows{watch: watch, count: func(from string) (int64, error) {
			column, err := pgtest.Query(p.url, "SELECT count(*) FROM dbos."+from)
			if err != nil {
				return 0, err
			}
			return strconv.ParseInt(column[0], 10, 64)
		}}
		// One more for the connection on which DBOS listens.
		return w, w.launch(ctx, dbos.Config{DatabaseURL: fmt.Sprint(p.url, "&pool_max_conns=", connections+1)})
	}
}

// openDBOSOnSQLite makes its own handle, since DBOS would set synchronous=NORMAL,
// which does not sync a commit.
func openDBOSOnSQLite(connections, logPages int) opener {
	return func(ctx context.Context, p place, watch *stopwatch) (system, error) {
		db, err := sql.Open("sqlite", p.file()+"?"+url.Values{"_txlock": {"immediate"}, "_pragma": {
			"busy_timeout(60000)", "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(ON)", "foreign_keys(ON)", "cache_size(-16384)",
			fmt.Sprintf("wal_autocheckpoint(%d)", logPages),
		}}.Encode())
		if err != nil {
			return nil, err
		}
		db.SetMaxOpenConns(connections)
		db.SetMaxIdleConns(connections)
		w := &workflows{watch: watch, count: func(from string) (n int64, _ error) {
			var synchronous int
			if err := db.QueryRow("PRAGMA synchronous").Scan(&synchronous); err != nil || synchronous != 2 {
				return 0, errors.Join(errors.New("DBOS does not run with synchronous=FULL"), err)
			}
			err := db.QueryRow("SELECT count(*) FROM " + from).Scan(&n)
			return n, err
		}}
		return w, w.launch(ctx, dbos.Config{SQLiteSystemDB: db}) // its shutdown closes db
	}
}

func (w *workflows) launch(ctx context.Context, config dbos.Config) (err error) {
	config.AppName, config.ApplicationVersion, config.Logger = "bench", "1", slog.New(slog.DiscardHandler)
	w.dbos, err = dbos.NewContext(ctx, config)
	if err != nil {
		return err
	}
	dbos.RegisterWorkflow(w.dbos, w.body)
	return dbos.Launch(w.dbos)
}

func (w *workflows) body(ctx dbos.Context, _ int) (int, error) {
	for step := range stepsPerSaga {
		if err := w.watch.time(func() error {
			_, err := dbos.RunAsStep(ctx, func(context.Context) (message, error) { return message{step, text}, nil }, dbos.WithStepName("charge"))
			return err
		}); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

func (w *workflows) saga(_ context.Context, id string) error {
	handle, err := dbos.RunWorkflow(w.dbos, w.body, 0, dbos.WithWorkflowID(id))
	if err == nil {
		_, err = handle.GetResult()
	}
	return err
}

func (w *workflows) check(_ context.Context, sagas int64) error {
	done, err := w.count("workflow_status WHERE status = 'SUCCESS'")
	steps, err2 := w.count("operation_outputs")
	return errors.Join(err, err2, expect("workflows", done, sagas), expect("steps", steps, sagas*stepsPerSaga))
}

func (w *workflows) Close() error { return dbos.Shutdown(w.dbos, time.Minute) }
