package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/host/safefile"
	"github.com/optcert/optcert/pkg/result"
	"github.com/optcert/optcert/pkg/train"
)

// exports reports whether the command writes a matrix of one run, in place of a table.
func (f *trainFlags) exports() bool { return f.jacobian != "" || f.gram != "" }

// A networkMatrix is a file that describes a network on some data.
type networkMatrix struct {
	name, path string
	// bytes is the size of its values.
	bytes int
	check func(*train.Network, *train.Data) error
	write func(*train.Network, context.Context, io.Writer, *train.Data, train.Settings) error
}

func (f *trainFlags) matrix(rows, parameters int) networkMatrix {
	if f.gram != "" {
		return networkMatrix{"Gram matrix", f.gram, 8 * rows * rows, (*train.Network).CheckGram, (*train.Network).WriteGram}
	}
	return networkMatrix{"Jacobian", f.jacobian, 4 * rows * parameters, (*train.Network).CheckJacobian, (*train.Network).WriteJacobian}
}

// export makes one run, and writes the Jacobian or its Gram matrix at the end.
func (f *trainFlags) export(ctx context.Context, a *app, data *train.Data, grid train.Grid, source result.Source) error {
	configs, err := grid.Configs()
	if err != nil {
		return err
	}
	if len(configs) > 1 {
		return fault.Input("--jacobian or --gram needs one run, but the flags give %d", len(configs))
	}
	all, inputs, outputs := data.Dims()
	samples := cmp.Or(f.jacobianSamples, all)
	head, err := data.First(samples)
	if err != nil {
		return err
	}
	c, s := configs[0], f.settings.Settings
	network, err := train.NewNetwork(c.Model, inputs, outputs, c.Seed)
	if err != nil {
		return err
	}
	m := f.matrix(samples*outputs, network.Size())
	if err := m.check(network, head); err != nil {
		return fmt.Errorf("%w (--jacobian-samples)", err)
	}
	const npyHeader = 128
	content, err := memory.Make[byte](npyHeader+m.bytes, "the "+m.name)
	if err != nil {
		return fmt.Errorf("%w (--jacobian-samples)", err)
	}
	if c.Steps != 0 {
		bar := a.progress("train")
		s.Progress = bar.update
		run, err := train.Run(ctx, data, c, s)
		if bar.clear(); err != nil {
			return err
		}
		if network = run.Network; run.Diverged {
			return fault.Input("the run diverged after %d steps, so it has no %s; lower --lr or --steps", run.Steps, m.name)
		}
	}
	bar := a.progress(m.name)
	s.Progress = bar.update
	file := bytes.NewBuffer(content[:0])
	err = m.write(network, ctx, file, head, s)
	if bar.clear(); err != nil {
		return err
	}
	if err := safefile.WriteFile(m.path, file.Bytes()); err != nil {
		return err
	}
	d := result.Description{
		Headline: fmt.Sprintf("wrote %s: the %s of %d samples × %d outputs × %d parameters, after %d steps", m.path, m.name, samples, outputs, network.Size(), c.Steps),
		Values:   result.Values{"file": m.path, "samples": samples, "outputs": outputs, "parameters": network.Size(), "steps": c.Steps},
	}
	if f.gram != "" {
		d.Say("read it with", "--outputs %d --samples %d", outputs, all)
	}
	d.About(source)
	return a.answer(d)
}
