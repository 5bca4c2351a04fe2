package backend_test

import (
	"errors"
	"testing"

	"github.com/optcert/optcert/internal/testkit/mosektest"
	"github.com/optcert/optcert/pkg/backend"
	"github.com/optcert/optcert/pkg/mosekbackend"
)

func TestAutoTakesMosekOnlyWhenLicensed(t *testing.T) {
	home := mosektest.Home(t)
	t.Setenv("MOSEKBINDIR", mosektest.Install(t, home, 11))
	expect := func(name, want string) {
		t.Helper()
		b, err := backend.ByName(name)
		if err != nil || b.Name() != want || backend.Close(b) != nil {
			t.Errorf("%q gives %v, %v; want %s", name, b, err, want)
		}
	}
	expect("auto", "native")
	if b, err := backend.ByName("mosek"); b != nil || !errors.Is(err, mosekbackend.ErrNoLicense) {
		t.Errorf("got %v, %v", b, err)
	}
	mosektest.License(t, home, mosektest.Valid)
	expect("auto", "mosek")
	expect("MOSEK", "mosek")
	expect("", "native")
}
