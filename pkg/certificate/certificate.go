package certificate

// Format and Version identify the file format. Version 1 is read too.
const (
	Format  = "optcert-certificate"
	Version = 2
)

// The kinds of loss, named by their model of the noise.
const (
	Isotropic = "isotropic" // a spectrum
	Rows      = "rows"      // least squares on data
	Additive  = "additive"  // a Class
)

// Certificate claims that Problem converges in mean square at rate ρ = 1 − Gap,
// and holds the proof. Every number stands for its exact binary64 value.
type Certificate struct {
	Format  string  `json:"format"`
	Version int     `json:"version"`
	Gap     float64 `json:"gap"`
	Problem Problem `json:"problem"`
	Proof   Proof   `json:"proof"`
	// Risk is an optional second claim, with a proof of its own.
	Risk *Risk `json:"risk,omitempty"`
	// Sensitivity is the optional second claim about a Class.
	Sensitivity *Sensitivity `json:"sensitivity,omitempty"`
}

// Problem states the dynamics that a certificate is about.
type Problem struct {
	Optimizer Optimizer `json:"optimizer"`
	// Noise is Isotropic, with Eigenvalues and Counts, Rows, with Data, or Additive, with Class.
	Noise string `json:"noise"`
	Class *Class `json:"class,omitempty"`

	// Eigenvalues are the Hessian's positive eigenvalues, and Counts their multiplicities.
	Eigenvalues []float64 `json:"eigenvalues,omitempty"`
	Counts      []float64 `json:"counts,omitempty"`
	// Bins, if not 0, says that the eigenvalues of another loss were rounded down into
	// this many bins. The claim is about the binned spectrum alone.
	Bins int `json:"bins,omitempty"`

	// Data holds Outputs consecutive rows per sample. The Jacobian is Data/√Samples.
	// Only [WriteWithData] puts it in a file. Otherwise Digest stands in for it,
	// and [Certificate.SetData] supplies it again.
	Data    [][]float64 `json:"data,omitempty"`
	Digest  *Digest     `json:"data_digest,omitempty"`
	Outputs float64     `json:"outputs,omitempty"`
	// Subspace, for rank-deficient data, has orthonormal columns that span the
	// rows of Data. The claim is then about the exact product Data·Subspace.
	Subspace [][]float64 `json:"subspace,omitempty"`
	// Scales, for proofs by [Modes], are the Jacobian's singular values along the columns
	// of Subspace. The claim is then about Data on the span of those columns.
	Scales []float64 `json:"scales,omitempty"`
	// LeftOut is at least the sum of the Hessian's eigenvalues outside Subspace. Without
	// Scales it may be 0, which says that they are below 3e-14 of the largest.
	LeftOut float64 `json:"left_out,omitempty"`

	// ZeroModes counts the directions of zero curvature that were left out.
	ZeroModes float64 `json:"zero_modes,omitempty"`
	// RangeOnly restricts the Jacobian's perturbation to the other directions.
	RangeOnly bool `json:"range_only,omitempty"`

	Samples float64 `json:"samples,omitempty"`
	Batch   float64 `json:"batch,omitempty"`
	// FixedSize draws Batch different samples at each step. Without it, each sample
	// joins each batch independently, with probability Batch/Samples.
	FixedSize bool `json:"fixed_size,omitempty"`
	// WeightDecay times θ is added to each gradient. It is no part of the loss.
	WeightDecay float64 `json:"weight_decay,omitempty"`

	Delta1 float64 `json:"delta1"`
	Delta2 float64 `json:"delta2"`
	// JacobianSet makes the claim about every Jacobian (I + M)J(I + N)ᵀ with ‖M‖ ≤ δ₁/2
	// and ‖N‖ ≤ δ₂. Without it, the claim is about the first-order model of Bao,
	// Simpson-Porco and Grosse's Theorem 3, and says nothing about that set.
	JacobianSet bool `json:"jacobian_set,omitempty"`
}

// Optimizer is the system ξ⁺ = Aξ + Bg, θ = Cξ, applied to each coordinate.
type Optimizer struct {
	A [][]float64 `json:"A"`
	B []float64   `json:"B"`
	C []float64   `json:"C"`
}

// Proof is a Lyapunov function and the multipliers of the three uncertainty channels.
type Proof struct {
	// Blocks has one block per eigenvalue under isotropic noise. Under row noise
	// it has one dense block, in which state s of coordinate i has index i·k + s.
	Blocks []Block `json:"blocks,omitempty"`
	// Multipliers are λ₁, λ₂ and λ₃. A channel whose δ is 0 is left out of the inequality.
	Multipliers [3]float64 `json:"multipliers"`
	// Nu, for the Jacobian set, multiplies the equality that ties N to Nᵀ. It may be negative.
	Nu float64 `json:"nu,omitempty"`
	// Tau, for the Jacobian set on a spectrum, is a bound on tr(H′·B̄ᵀPB̄) to use if the
	// checker's own is smaller. A smaller one does not always make the inequality easier.
	Tau float64 `json:"tau,omitempty"`
	// Weights, for a Class, are c, a₁…aₙ and b₁…bₙ of its interpolation inequalities.
	Weights []float64 `json:"weights,omitempty"`
	// Modes is the whole proof for a problem with Scales.
	Modes *Modes `json:"modes,omitempty"`
}

// Block is the matrix Tᵀ(P + PLow)T, with T = Basis. Each is square and stored by rows.
type Block struct {
	Basis []float64 `json:"basis"`
	P     []float64 `json:"P"`
	// PLow is optional. It carries the digits of P that one float64 cannot hold.
	PLow []float64 `json:"P_low,omitempty"`
}

// Risk claims that under label noise of variance LabelNoise the expected loss,
// averaged over the steps, ends at or below Bound.
type Risk struct {
	LabelNoise float64 `json:"label_noise"`
	Bound      float64 `json:"bound"`
	Proof      Proof   `json:"proof"`
}
