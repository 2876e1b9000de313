export {
  type DeadlineOptions,
  deadline,
  type Exec,
  type ToolFailure,
  type ToolWrapper,
} from '../request/tool-deadline.js';
