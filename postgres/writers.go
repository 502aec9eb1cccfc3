package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sagalog/sagalog/internal/store"
)

// writableView passes a write on to sagalog_entries with the rights of its owner.
const writableView = "sagalog_entries_text"

// selectWriters lists each role, other than the owner, with a right to write to
// one of the tables $1, among which is the view $2.
//
// Grant leaves no record, so its roles are known by their rights: they have only
// INSERT, nothing on the view, and SELECT on the sequence. Default privileges and
// GRANT ON ALL TABLES always include the view.
const selectWriters = `
	WITH tables AS (
		SELECT oid, relname, relowner, relnamespace, relacl FROM pg_class WHERE oid = ANY ($1::text[]::regclass[])
	), writes AS (
		SELECT t.*, grantee, privilege_type FROM tables t, LATERAL (
			SELECT relacl UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = t.oid AND NOT attisdropped
		) AS lists (acl), aclexplode(acl)
		WHERE grantee <> relowner AND privilege_type IN ('INSERT', 'UPDATE', 'DELETE', 'TRUNCATE', 'TRIGGER')
	)
	SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
	       string_agg(DISTINCT privilege_type, ', ' ORDER BY privilege_type),
	       bool_and(privilege_type = 'INSERT' AND relname <> $2::text) AND grantee <> 0 AND grantee IN (
	           SELECT a.grantee FROM pg_class, aclexplode(relacl) a WHERE oid = 'sagalog_entries_id_seq'::text::regclass),
	       bool_or(EXISTS (
	           SELECT FROM pg_default_acl, aclexplode(defaclacl) d
	           WHERE defaclrole = relowner AND defaclnamespace IN (0, relnamespace) AND defaclobjtype = 'r'
	             AND d.grantee = w.grantee AND d.privilege_type = w.privilege_type))
	FROM writes w GROUP BY grantee ORDER BY 1`

// inspectWriters names the roles that can write to the evidence, and warns of
// those that did not get that right from Grant.
func (s session) inspectWriters(ctx context.Context) (store.Check, error) {
	const name = "writers"
	tables := append(slices.Clone(evidenceTables), writableView)
	var (
		role, privileges              string
		granted, byDefault            bool
		applications, others, details []string
	)
	_, err := pgx.ForEachRow(s.query(ctx, selectWriters, tables, writableView), []any{&role, &privileges, &granted, &byDefault}, func() error {
		if granted {
			applications = append(applications, role)
			return nil
		}
		detail := role + " has " + privileges
		if byDefault {
			detail += " from the owner's default privileges"
		}
		others, details = append(others, role), append(details, detail)
		return nil
	})
	switch {
	case err != nil:
		return store.Check{}, explain(err)
	case len(others) > 0:
		return store.Warning(name, "roles that `sagalog migrate --grant` did not set up can write to the evidence: "+strings.Join(details, "; "),
			fmt.Sprintf("Run this SQL as the owner, then `sagalog migrate --grant` for each role that should append:\n"+
				"REVOKE INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER ON %s FROM %s CASCADE;", strings.Join(tables, ", "), strings.Join(others, ", "))), nil
	case len(applications) > 0:
		return store.Passed(name, "the right to append was granted only to "+strings.Join(applications, ", ")), nil
	}
	return store.Passed(name, "the owner has granted no role the right to append"), nil
}
