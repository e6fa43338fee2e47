// What src/cli/picture_json.cc writes, and what the picture makes of it.

interface Endpoint {
  name: string;
  dtype: string | null;
  shape: (string | number)[] | null;
}

interface Obstacle {
  op: string;
  reason: string;
  advice: string | null;
  nodes: string[];
}

interface ModelReport {
  format: string;
  signature: string | null;
  inputs: Endpoint[];
  outputs: Endpoint[];
  notes: string[];
  obstacles: Obstacle[];
}

interface Tensor extends Endpoint {
  /** A place among the nodes, or -1 for a constant or what a loop carries. */
  producer: number;
  /** Whether --inputs takes its name, and whether --outputs does. */
  start: boolean;
  stop: boolean;
}

interface SourceNode {
  kind: "input" | "op" | "output";
  op: string;
  path: string;
  /** Places among the tensors. */
  inputs: number[];
  outputs: number[];
  /** Places among the report's obstacles. */
  obstacles: number[];
}

interface Drawing {
  report: ModelReport;
  nodes: SourceNode[];
  tensors: Tensor[];
}

/** The values of --inputs and --outputs. */
interface Cuts {
  inputs: string[];
  outputs: string[];
}

/** One node, a scope of names, or a stretch of a scope that is too long to show. */
interface Scope {
  label: string;
  /** Places among the nodes, in order. */
  nodes: number[];
  /** None for one node. */
  children: Scope[];
  parent?: Scope;
}

interface Box {
  scope: Scope;
  /** Whether it stands for what lies outside the scope on show. */
  isOutside: boolean;
  title: string;
  subtitle: string;
  /** The reason of its first obstacle, if it has one. */
  reason: string;
}

interface Link {
  /** Places among the boxes. */
  from: number;
  to: number;
  tensors: number[];
  /** Empty if another link has the label of these tensors. */
  label: string;
}

interface Scene {
  boxes: Box[];
  links: Link[];
}

interface Point {
  x: number;
  y: number;
}

/** Its point is its centre. */
interface Area extends Point {
  width: number;
  height: number;
}

interface Layout {
  width: number;
  height: number;
  boxes: Area[];
  /** For each link. One that the layout left out has just its two ends, and no label. */
  routes: { points: Point[]; label?: Area }[];
}

declare namespace dagre {
  namespace graphlib {
    class Graph {
      setGraph(settings: object): void;
      setNode(name: string, area: object): void;
      setEdge(from: string, to: string, label: object): void;
      graph(): { width: number; height: number };
      node(name: string): Area;
      edge(from: string, to: string): Area & { points: Point[] };
    }
  }
  function layout(graph: graphlib.Graph): void;
}
