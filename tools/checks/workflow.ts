import {join} from 'node:path';
import {execaSync} from 'execa';
import {fromCondaForge} from '../other-versions.js';

execaSync(join(fromCondaForge('actionlint'), 'bin/actionlint'), ['.github/workflows/ci.yml'], {stdio: 'inherit'});
