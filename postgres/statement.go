package postgres

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sagalog/sagalog/internal/store"
)

// A statement stores a batch by calling the schema's functions. It encodes its
// own arguments, for which pgx would take longer than the hashing does.
type statement struct {
	functions []function
	args      [][]byte // in the binary format
	free      []byte   // the unused end of memory, where the next argument goes
	memory    []byte   // holds all the arguments
}

// maxKeptBytes is the largest buffer that goes back into statementPool.
const maxKeptBytes = 256 << 10

var statementPool = sync.Pool{New: func() any { return new(statement) }}

// release ends the use of s.
func (s *statement) release() {
	if cap(s.memory) <= maxKeptBytes {
		statementPool.Put(s)
	}
}

// A function is a call of an SQL function, with the statement's arguments from index
// first on. It returns whether it stored them.
type function struct {
	name  string
	first int
}

func newStatement(b store.Batch) *statement {
	size := 512 + 160*len(b.Marks)
	for _, e := range b.Entries {
		size += len(e.SagaID) + len(e.ToolName) + len(e.Phase) + len(e.Hash) + len(e.Input) + len(e.Payload) + len(e.MAC) + 64
	}
	s := statementPool.Get().(*statement)
	s.memory = slices.Grow(s.memory, size)
	s.functions, s.args, s.free = s.functions[:0], s.args[:0], s.memory

	s.call("sagalog_insert")
	s.add(binary.BigEndian.AppendUint64(s.free, uint64(b.Token)))
	s.add(binary.BigEndian.AppendUint64(s.free, uint64(b.KeysVersion)))
	addVarying(s, pgtype.TextOID, b.Entries, func(e store.NewRow) string { return e.SagaID })
	addFixed(s, pgtype.Int8OID, b.Entries, func(e store.NewRow) int64 { return e.Seq })
	addVarying(s, pgtype.TextOID, b.Entries, func(e store.NewRow) string { return e.ToolName })
	addVarying(s, pgtype.TextOID, b.Entries, func(e store.NewRow) string { return e.Phase })
	addFixed(s, pgtype.TimestamptzOID, b.Entries, func(e store.NewRow) int64 { return e.Time.UnixMicro() - year2000*1e6 })
	addVarying(s, pgtype.TextOID, b.Entries, func(e store.NewRow) string { return e.Hash })
	addVarying(s, pgtype.ByteaOID, b.Entries, func(e store.NewRow) []byte { return e.Input })
	addVarying(s, pgtype.ByteaOID, b.Entries, func(e store.NewRow) []byte { return e.Payload })
	addVarying(s, pgtype.ByteaOID, b.Entries, func(e store.NewRow) []byte { return e.MAC })
	var previous string
	addFixed(s, pgtype.Int8OID, b.Entries, func(e store.NewRow) (exact int64) {
		if e.Live() && e.SagaID != previous { // a later row of the saga follows one that is not stored yet
			exact = 1
		}
		previous = e.SagaID
		return exact
	})
	if len(b.Marks) > 0 {
		s.call("sagalog_mark")
		addVarying(s, pgtype.TextOID, b.Marks, func(m store.Mark) string { return m.SagaID })
		addFixed(s, pgtype.Int8OID, b.Marks, func(m store.Mark) int64 { return m.Seq })
		addFixed(s, pgtype.Int8OID, b.Marks, func(m store.Mark) int64 { return m.Began.UnixMicro() })
		addVarying(s, pgtype.TextOID, b.Marks, func(m store.Mark) string { return m.Stage })
		addFixed(s, pgtype.Int8OID, b.Marks, func(m store.Mark) int64 { return store.Micros(m.Due) })
		addVarying(s, pgtype.TextOID, b.Marks, func(m store.Mark) string { return m.Lease.Owner })
		addFixed(s, pgtype.Int8OID, b.Marks, func(m store.Mark) int64 { return store.Micros(m.Lease.Until) })
	}
	if len(b.Receipts) > 0 {
		s.call("sagalog_receipt")
		addVarying(s, pgtype.ByteaOID, b.Receipts, func(r store.Receipt) []byte { return r.Key[:] })
		addFixed(s, pgtype.Int8OID, b.Receipts, func(r store.Receipt) int64 { return r.Time.UnixMicro() })
		addVarying(s, pgtype.TextOID, b.Receipts, func(r store.Receipt) string { return r.Note })
	}
	return s
}

func (s *statement) call(name string) { s.functions = append(s.functions, function{name, len(s.args)}) }

func (s *statement) add(arg []byte) { s.args, s.free = append(s.args, arg), arg[len(arg):] }

// array begins an array of n elements: one dimension, no NULL, counted from 1.
func (s *statement) array(element uint32, n int) []byte {
	b := s.free
	for _, field := range [...]uint32{1, 0, element, uint32(n), 1} {
		b = binary.BigEndian.AppendUint32(b, field)
	}
	return b
}

// addFixed adds an array of a type of eight bytes.
func addFixed[T any](s *statement, element uint32, rows []T, column func(T) int64) {
	b := s.array(element, len(rows))
	for _, row := range rows {
		b = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(b, 8), uint64(column(row)))
	}
	s.add(b)
}

// addVarying adds an array of text or bytes.
func addVarying[T any, V string | []byte](s *statement, element uint32, rows []T, column func(T) V) {
	b := s.array(element, len(rows))
	for _, row := range rows {
		v := column(row)
		b = append(binary.BigEndian.AppendUint32(b, uint32(len(v))), v...)
	}
	s.add(b)
}

// name is the same for statements with the same SQL.
func (s *statement) name() (name string) {
	for _, f := range s.functions {
		name += f.name
	}
	return name
}

// sql calls each function only if those before it have returned true. It turns
// row_security off first, as a hidden row could be the one that forbids the batch.
func (s *statement) sql() (sql string) {
	end := len(s.args)
	for _, f := range slices.Backward(s.functions) {
		var params []string
		for n := f.first; n < end; n++ {
			params = append(params, "$"+strconv.Itoa(n+1))
		}
		call := f.name + "(" + strings.Join(params, ", ") + ")"
		if sql == "" {
			sql = call
		} else {
			sql = fmt.Sprintf("CASE WHEN %s THEN %s ELSE false END", call, sql)
		}
		end = f.first
	}
	return "SELECT CASE WHEN set_config('row_security', 'off', true) = 'off' THEN " + sql + " END"
}

var allBinary = []int16{pgtype.BinaryFormatCode}

// run returns whether the batch is stored. It uses the prepared statement, if there is one.
func (s *statement) run(ctx context.Context, conn *pgconn.PgConn, prepared string) (stored bool, _ error) {
	var result *pgconn.ResultReader
	if prepared != "" {
		result = conn.ExecPrepared(ctx, prepared, s.args, allBinary, allBinary)
	} else {
		result = conn.ExecParams(ctx, s.sql(), s.args, nil, allBinary, allBinary)
	}
	for result.NextRow() {
		stored = string(result.Values()[0]) == "\x01"
	}
	_, err := result.Close()
	return stored, err
}

// preparedKey keeps, with a connection, the names of what is prepared on it: a
// map[string]bool, which is nil behind a pooler.
const preparedKey = "sagalog"

// prepare returns the name under which s is prepared on conn, or "" if the next
// statement may reach another session. That is so behind a pooler, which is
// detected by a process id in the handshake that differs from the server's.
func (s *statement) prepare(ctx context.Context, conn *pgconn.PgConn) (name string, _ error) {
	prepared, known := conn.CustomData()[preparedKey].(map[string]bool)
	if !known {
		pid := conn.ExecParams(ctx, "SELECT pg_backend_pid()", nil, nil, nil, nil).Read()
		if pid.Err != nil {
			return "", pid.Err
		} else if string(pid.Rows[0][0]) == strconv.FormatUint(uint64(conn.PID()), 10) {
			prepared = map[string]bool{}
		}
		conn.CustomData()[preparedKey] = prepared
	}
	if prepared == nil {
		return "", nil
	}
	name = s.name()
	if !prepared[name] {
		if _, err := conn.Prepare(ctx, name, s.sql(), nil); err != nil {
			return "", err
		}
		prepared[name] = true
	}
	return name, nil
}
